"""Figures, tables, the HTML report and the manual's numbers, all made from JSON logs."""
