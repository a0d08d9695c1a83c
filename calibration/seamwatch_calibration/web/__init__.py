"""The browser tool: a thin HTTP face on `seamwatch_calibration.site`."""
