"""Each role may do all that the ones before it may."""

ROLES = ("viewer", "operator", "engineer", "admin")
