import json
import tracemalloc

import numpy as np
import pytest

import nonrigid
from engine.helpers import GOOD, error, flat_head, head, register
from nonrigid import FilterBank, Image, RegistrationError
from nonrigid.measures.pcanet import principal_filters


@pytest.mark.parametrize(("make", "size"), [(flat_head, 3), (flat_head, 5), (head, 3)])
def test_trained_filters_are_orthonormal_survive_json_and_register(make, size):
    pair = make()
    bank = nonrigid.train([pair.fixed, pair.moving], deformations=1, patch_size=size)
    for stage in (bank.first, bank.second):
        rows = stage.reshape(8, size**bank.ndim)
        assert rows @ rows.T == pytest.approx(np.eye(8), abs=1e-6)
        assert rows.sum(axis=1) == pytest.approx(0, abs=1e-4)
    loaded = FilterBank.from_json(bank.to_json())
    assert np.array_equal(loaded.first, bank.first) and np.array_equal(loaded.second, bank.second)
    assert error(register(pair, "psr", filters=loaded), pair) < GOOD


def test_rounding_cannot_flip_or_turn_the_filters():
    rng = np.random.default_rng(0)
    patches = rng.normal(size=(500, 3, 3)).cumsum(axis=1).cumsum(axis=2)
    turned = np.concatenate([np.rot90(patches, k, (1, 2)) for k in range(4)])  # makes eigenvalues equal
    expected = principal_filters(turned, 8)
    for _ in range(5):
        assert principal_filters(turned + rng.normal(0, 1e-5, turned.shape), 8) == pytest.approx(
            expected, abs=1e-3
        )


def test_training_memory_does_not_grow_with_the_collection():
    image = head().fixed

    def peak(count):
        tracemalloc.start()
        nonrigid.train(Image(image.array.copy(), image.grid) for _ in range(count))
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(20) < 1.05 * peak(3)


def test_the_published_form_takes_a_bank_for_each_modality():
    pair = flat_head()
    banks = {"filters": nonrigid.train([pair.fixed]), "moving_filters": nonrigid.train([pair.moving])}
    assert error(register(pair, "psr", preset="paper", rigid=True, **banks), pair) < 2 * GOOD
    with pytest.raises(RegistrationError, match="one bank"):
        register(pair, "psr", **banks)


def test_unusable_filters_and_collections_are_refused():
    bank = nonrigid.train([flat_head().fixed])
    with pytest.raises(RegistrationError, match="filters are 2D but the images are 3D"):
        register(head(), "psr", filters=bank)
    with pytest.raises(RegistrationError, match="takes no filters"):
        register(flat_head(), "ja", filters=bank)
    with pytest.raises(RegistrationError, match="no training images"):
        nonrigid.train([])
    with pytest.raises(RegistrationError, match="image 2 is 3D"):
        nonrigid.train([flat_head().fixed, head().fixed])
    stored = json.loads(bank.to_json())
    with pytest.raises(RegistrationError, match="version 2"):
        FilterBank.from_json(json.dumps(stored | {"version": 2}))
    for text in (
        "",
        "[]",
        json.dumps(stored | {"first": [[1, 2]]}),
        json.dumps(stored | {"format": "other"}),
    ):
        with pytest.raises(RegistrationError, match="does not hold PCANet filters"):
            FilterBank.from_json(text)


def test_the_representation_keeps_its_grid_and_ignores_polarity():
    image = head().fixed.crop((slice(None, None, -1),))
    bank = nonrigid.train([image])
    ours, negative = (
        nonrigid.psr_image(Image(sign * (image.array + 0.0), image.grid), bank) for sign in (1, -1)
    )
    assert ours.grid.matches(image.grid)
    assert ours.array.std() > 0.1
    assert np.abs(ours.array - negative.array).mean() < 0.005


def test_the_responses_colour_an_edge_by_its_direction():
    array = np.zeros((40, 40), np.float32)
    array[10:30, 10:30] = 1
    along, across = np.outer([1, 1, 1], [-1, 0, 1]) / 6**0.5, np.outer([-1, 0, 1], [1, 1, 1]) / 6**0.5
    filters = np.array([along, across, np.outer([-1, 0, 1], [-1, 0, 1]) / 2])
    image = nonrigid.Image(array, nonrigid.Grid((40, 40), np.eye(2)[::-1], np.zeros(2)))
    colours = nonrigid.psr_responses(image, nonrigid.FilterBank(filters, filters)).array
    assert colours[[20, 10, 20], [10, 20, 20]].tolist() == [[255, 0, 0], [0, 255, 0], [0, 0, 0]]
