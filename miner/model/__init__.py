"""What mining gives: a rule set that predicts and explains, in Python and in SQL."""
