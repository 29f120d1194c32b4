import pytest
from skimage.data import chelsea

from unmurk import UnmurkError
from unmurk.evaluation.inception_score import Classifier

inception = pytest.importorskip("unmurk.nets.inception")

IMAGENET_CATS = slice(281, 286)


def test_it_has_the_published_number_of_parameters():
    assert sum(weights.numel() for weights in inception.inception_v3().parameters()) == 23_834_568


def test_the_published_weights_recognise_a_cat():
    try:
        classifier = Classifier()
    except UnmurkError as error:
        pytest.skip(str(error))
    assert classifier(chelsea())[IMAGENET_CATS].sum() > 0.9
