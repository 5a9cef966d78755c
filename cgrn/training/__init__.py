"""What is nonlinear: moving centres and metrics, ridges, and layers.

    hyperbf, ridge, layers  one kind of network each
    levenberg_marquardt     the descent that the last two share
    probes, probing         points between the samples, and refitting what oscillates there

docs/architecture.md gives the notation, and cites "the memo".
"""
