"""The model test's jobs that ask for Kueue.

launchers  what Spark, its launchers, the kubelet and Kueue do to one job
life       the random order of those steps
rules      what must hold at every moment, and at rest
world      puts them together
"""
