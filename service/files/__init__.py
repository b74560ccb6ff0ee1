"""Tables as people have them. `sources` makes any source one file, and `formats` reads that file as SQL."""
