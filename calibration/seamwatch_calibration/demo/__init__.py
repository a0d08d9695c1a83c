"""`seamwatch demo`: the real daemon and a bench PLC on a simulated face."""
