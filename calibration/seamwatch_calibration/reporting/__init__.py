"""Reports on a shadow trial or on a shift: records in, one page out."""

USUAL_WEB_M = 0.8
