"""Commands that calibration adds. Each imports its heavy parts only when it is run."""
