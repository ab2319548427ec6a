import pytest

from surearm.storage.session import Session


@pytest.mark.parametrize("committed", [False, True])
def test_ctrl_c_says_whether_the_rows_were_recorded(surearm, monkeypatch, committed):
    commit = Session._commit

    def interrupted(session):
        if committed or not session._writing:
            commit(session)
        if session._writing:
            monkeypatch.setattr(Session, "_commit", commit)
            raise KeyboardInterrupt

    surearm.init()
    surearm.write("arm,value", "a,1", "b,2")
    monkeypatch.setattr(Session, "_commit", interrupted)
    surearm("tell exp.db data.csv", code=130)
    assert ("the rows were recorded" if committed else "No rows were recorded") in surearm.err
    assert surearm.json("status exp.db")["spent"] == 2 * committed
