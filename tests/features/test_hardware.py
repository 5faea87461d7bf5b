import os

import pytest
import torch

from unida import UnidaError
from unida.features import hardware, processes
from unida.features.hardware import Hardware


@pytest.fixture
def cards(monkeypatch):
    """Pretend to have NVIDIA cards of these compute capabilities."""

    def install(*capabilities):
        answers = {
            "is_available": lambda: True,
            "device_count": lambda: len(capabilities),
            "get_arch_list": lambda: ["sm_75", "sm_90a", "sm_100", "compute_120"],
            "get_device_capability": capabilities.__getitem__,
            "get_device_name": lambda number: f"Card {number}",
        }
        for name, answer in answers.items():
            monkeypatch.setattr(torch.cuda, name, answer)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
        monkeypatch.setattr(hardware, "_may_have_gpu", lambda: True)
        monkeypatch.setattr(hardware, "_cuda_numbers", hardware._cuda_numbers.__wrapped__)

    return install


def test_a_card_that_torch_has_no_code_for_is_passed_over(cards, caplog):
    cards((6, 1))
    assert Hardware.find().name == "cpu"
    assert "Card 0 is too old" in caplog.text
    with pytest.raises(UnidaError, match="no usable device 'cuda'"):
        Hardware.find("cuda")


def test_the_first_usable_card_is_chosen(cards):
    cards((7, 0), (8, 6))
    assert Hardware.find().name == Hardware.find("cuda").name == "cuda:1"


def test_no_two_processes_share_a_card(cards, monkeypatch):
    cards((8, 0), (8, 0))
    monkeypatch.setattr(processes, "on_this_machine", lambda: (1, 2))
    assert Hardware.find().name == "cuda:1"
    with pytest.raises(UnidaError, match="a GPU of its own"):
        Hardware.find("cuda:0")
    monkeypatch.setattr(processes, "on_this_machine", lambda: (0, 3))
    with pytest.raises(UnidaError, match="a GPU of its own"):
        Hardware.find()
    assert Hardware.find("cpu").name == "cpu"


def test_processes_divide_the_cores_whatever_torchrun_sets(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(16)), raising=False)
    monkeypatch.setattr(processes, "on_this_machine", lambda: (0, 4))
    assert processes.cores() == 4
