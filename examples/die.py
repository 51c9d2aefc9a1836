"""Jaynes' die: the least committal distribution over six faces whose mean is 4.5."""

import fastmaxent as fm

die = fm.maxent_distribution([1, 2, 3, 4, 5, 6], targets=4.5)
print("probabilities:", die.probabilities.round(4))
print(f"weight {die.weights[0]:.6f}, entropy {die.entropy:.4f} nats")
