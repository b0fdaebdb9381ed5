"""MARS, SSNEL, CLCF and FlexCon as scikit-learn estimators. Unlabelled rows are -1."""

from cellwatch.learn.clcf import CLCF
from cellwatch.learn.flexcon import FlexConC, FlexConCE
from cellwatch.learn.mars import MARSClassifier
from cellwatch.learn.ssnel import SSNEL

__all__ = ["CLCF", "SSNEL", "FlexConC", "FlexConCE", "MARSClassifier"]
