//! The built-in assistant: the agent loop, skills and the sandbox.
