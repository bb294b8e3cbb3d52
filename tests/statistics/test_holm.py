import numpy as np
from statsmodels.stats.multitest import multipletests

from reportgen.model.inference import holm


def test_holms_correction_equals_statsmodels_and_passes_over_missing_values():
    p_values = [0.04, 0.001, 0.04, 0.9, 0.011, 0.012, 0.6]
    np.testing.assert_allclose(holm([np.nan, *p_values]), [np.nan, *multipletests(p_values, method="holm")[1]])
