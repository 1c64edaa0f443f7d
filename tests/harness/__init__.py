"""Starts Remit, servers and clients as real processes, for the tests to drive."""
