from parlour.scripts.checks.kills import kill_and_resume


def test_training_resumes_after_kill_and_ctrl_c(tmp_path):
    assert kill_and_resume(tmp_path, 2) > 0
