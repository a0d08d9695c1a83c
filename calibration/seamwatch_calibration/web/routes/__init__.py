"""The routes, by step. None of them can reach the PLC."""
