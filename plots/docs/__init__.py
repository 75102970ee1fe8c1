"""Keeps the manual's numbers and figures equal to the recorded logs, and its links unbroken."""
