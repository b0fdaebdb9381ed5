"""The store: each module holds the tables and queries of one area. No other package writes SQL to it."""
