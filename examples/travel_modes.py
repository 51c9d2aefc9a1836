"""Which of four ways does each traveller take? A conditional logit on Greene's data.

The data comes with statsmodels.
"""

import numpy as np
from statsmodels.datasets import modechoice

import fastmaxent as fm

trips = modechoice.load_pandas().data  # a row for each traveller and mode
air, train, bus = (trips["mode"] == mode for mode in (1, 2, 3))
F = trips[["gc", "ttme"]].assign(air=air, air_income=air * trips.hinc, train=train, bus=bus)

model = fm.CandidateModel(C=np.inf).fit(F, trips.choice, groups=trips.individual)
print(model.summary())
print(f"\nchoices predicted: {model.score(F, trips.choice, groups=trips.individual):.1%}")
