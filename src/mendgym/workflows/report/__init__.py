"""`report.html`: one file that says whether a run worked, and shows how."""
