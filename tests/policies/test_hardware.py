import pytest

from mendgym.policies.local.hardware import cpu_gains_from_bfloat16


@pytest.mark.parametrize(
    ("features", "gains"),
    [
        ({"cpu_name": "AMD EPYC", "avx512_bf16": True}, True),
        ({"cpu_name": "AMD EPYC", "avx512_bf16": False}, False),
        ({"cpu_name": "Intel Xeon", "avx512_bf16": True, "amx_bf16": False}, False),
        ({"cpu_name": "Intel Xeon", "avx512_bf16": True, "amx_bf16": True}, True),
        ({"architecture": "arm64"}, False),
    ],
)
def test_bfloat16_is_chosen_only_where_it_is_quicker(features, gains):
    assert cpu_gains_from_bfloat16(features) is gains
