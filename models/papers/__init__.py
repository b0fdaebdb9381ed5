"""The papers' own protocols, one module each: `measure` gives a row per score, and `report` sums the rows up."""
