"""The largest inputs accepted. Anything past them is refused before work starts."""

MAX_ARMS = 100_000
MAX_BUDGET = 10**12
MAX_REPS = 10_000_000
MAX_ROUNDS = 100_000
MAX_VALUE = 1e80  # cubes of values, summed over the largest budget, stay finite
MAX_COVARIATES = 10
MAX_GUARDRAILS = 20
MAX_ALSO = 100
MAX_SEGMENTS = 1_000
MAX_ITEMS = 10_000_000
MAX_DAYS = 1_000
