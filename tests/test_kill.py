from kill_and_resume import check


def test_a_run_that_is_killed_four_times_equals_an_unbroken_one_on_fewer_cores():
    assert check("response", kills=4, per_run=4)
