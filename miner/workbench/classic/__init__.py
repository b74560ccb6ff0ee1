"""The classic rough-set rule sets, and the discretisers that usually go with them."""
