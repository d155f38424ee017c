"""The parts of run.py: what to measure, how to measure it, and how to report it."""
