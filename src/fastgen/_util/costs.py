"""Rough times in seconds on one core. They pick thread counts and chunk sizes, never results."""

# The least work that pays for a thread, which takes about 0.1 ms to start and join: by default,
# and when the caller has asked for threads.
THREAD = 5e-4
REQUESTED_THREAD = 2.5e-4
# A kernel returns to Python this often, so that Ctrl-C is seen.
CHUNK = 0.01
