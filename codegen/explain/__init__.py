"""The output of `explain`. It only reads the Plan, so it always agrees with `generate`."""
