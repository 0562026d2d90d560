"""Plan a discharge: predict a schedule, scan its parameters, or optimise them."""
