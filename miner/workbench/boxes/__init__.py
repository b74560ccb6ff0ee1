"""Lenarcik and Piasta's rules: disjoint boxes that cover the space of attributes."""
