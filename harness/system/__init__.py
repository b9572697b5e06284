"""The machine: files, devices, clocks, and the standard streams."""
