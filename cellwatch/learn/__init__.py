"""MARS, SSNEL, CLCF and FlexCon as scikit-learn estimators. Unlabelled rows are -1."""
