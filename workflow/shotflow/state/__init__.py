"""The state task: which state is the plasma in at each instant?"""
