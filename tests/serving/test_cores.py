from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from tonedown.serving.engines.cores import side_by_side


@pytest.fixture
def cores(request):
    before = torch.get_num_threads()
    torch.set_num_threads(request.param)
    yield request.param
    torch.set_num_threads(before)


@pytest.mark.parametrize(
    ("cores", "threads"),
    [(2, []), (2, [2]), (2, [2, 2]), (2, [1, 1, 2]), (2, [1, 1, 1, 1, 2, 2]), (3, [1, 1, 1, 3]), (1, [1, 1, 1])],
    indirect=["cores"],
)
def test_whole_rounds_of_batches_get_a_core_each_and_keep_their_order(cores, threads):
    found = side_by_side(lambda batch: (batch, torch.get_num_threads()), range(len(threads)))
    assert found == list(enumerate(threads))


@pytest.mark.parametrize("cores", [5], indirect=True)  # a count that no other test has made a pool for
def test_other_threads_keep_all_their_cores(cores):
    side_by_side(abs, range(6))
    with ThreadPoolExecutor(1) as later:
        assert torch.get_num_threads() == later.submit(torch.get_num_threads).result() == cores


@pytest.mark.parametrize("cores", [2], indirect=True)
def test_a_batch_that_fails_is_raised_and_the_next_call_works(cores):
    with pytest.raises(ZeroDivisionError):
        side_by_side(lambda batch: 1 / batch, [1, 0, 1])
    assert side_by_side(lambda batch: 1 / batch, [1, 2, 4]) == [1, 0.5, 0.25]
