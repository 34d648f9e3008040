"""Two steps of TRL's GRPOTrainer on mendgym's tasks: python examples/with_trl.py [MODEL [TASKS]]"""

import sys
import tempfile

import torch
from peft import LoraConfig
from trl import GRPOConfig, GRPOTrainer

from mendgym.integrations.trl import dataset, reward_func


def main(model: str = "HuggingFaceTB/SmolLM2-135M-Instruct", tasks: str = "sql-train") -> None:
    with tempfile.TemporaryDirectory() as folder:
        settings = GRPOConfig(
            folder,
            max_steps=2,
            num_generations=4,
            per_device_train_batch_size=4,
            max_completion_length=64,
            learning_rate=3e-4,
            logging_steps=1,
            use_cpu=not torch.cuda.is_available(),
            bf16=torch.cuda.is_available(),
            report_to="none",
        )
        GRPOTrainer(
            model,
            reward_funcs=reward_func(tasks),
            train_dataset=dataset(tasks),
            peft_config=LoraConfig(task_type="CAUSAL_LM", target_modules="all-linear"),
            args=settings,
        ).train()


if __name__ == "__main__":
    main(*sys.argv[1:])
