import os
from contextlib import contextmanager

from surearm.storage import sql
from surearm.storage.log import Entry

A, B = Entry("tell", 1, [1.5], "a", 2.5), Entry("ask", 2, {"x": 1})


def read(log):
    with log.transaction(write=False):
        return log.read()


def append(log, *events):
    with log.transaction(write=True):
        for event in events:
            log.append(event)


@contextmanager
def unprivileged():
    user = os.geteuid()
    os.seteuid(user or 65534)
    try:
        yield
    finally:
        os.seteuid(user)


def execute(location, statement):
    with sql._visit(sql._backend(location, "use"), write=True) as session:
        return session.execute(statement)
