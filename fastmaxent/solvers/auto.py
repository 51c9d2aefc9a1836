from .dual import SOLVER as S
from dataclasses import replace
SOLVER = replace(S, name="auto")
