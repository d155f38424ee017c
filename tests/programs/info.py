import json
import os

from support import ProgramTest, main, run


class Info(ProgramTest):
    def test_it_says_why_there_is_no_gpu(self):
        hidden = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
        result = json.loads(run("info", "--json", "--workers", 3, env=hidden).stdout)
        self.assertEqual((result["workers"], result["gpus"]), (3, []))
        self.assertIn("driver", result["no_gpu"])
        self.assert_refused(run("info", "--device", "cuda", env=hidden), 1, "driver")

    def test_it_lists_the_driver_and_each_gpu(self):
        double = {**os.environ, "LD_LIBRARY_PATH": os.environ["GEARS_DOUBLE"]}
        result = json.loads(run("info", "--json", env=double).stdout)
        self.assertEqual(result["cuda_driver"], "13.0")
        names = [gpu["name"] for gpu in result["gpus"]]
        self.assertEqual(names, ["test double 0", "test double 1"])
        self.assertRegex(run("info", env=double).stdout,
                         "gpu 1 +test double 1, sm_90, 4 multiprocessors, 1024 MiB")


if __name__ == "__main__":
    main("info")
