"""The Unix socket by which `status` and the calibration tool reach a running daemon.

One connection carries one request. The client sends a line of JSON, `{"ask": NAME}`. The daemon
answers with a line of JSON, `{"answer": ...}` or `{"error": "one line"}`, then any binary
payload, and closes. The client's side imports only the standard library.
"""
