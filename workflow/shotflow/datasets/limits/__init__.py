"""What training saw of each input, and the judging of new input by that."""
