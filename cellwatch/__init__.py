"""Superheat stability monitor for aluminium electrolysis cells."""
