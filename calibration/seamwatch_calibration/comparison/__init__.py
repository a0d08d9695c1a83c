"""Which method suits this data: trials on the same splits, a ranking and a plot."""
