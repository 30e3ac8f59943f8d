"""The worker: claims runs, drives their graphs and records how they came to rest."""
