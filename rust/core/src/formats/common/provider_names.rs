//! The providers' names, for code that the providers' own modules are built on.

/// In the order of `encode::PROVIDERS`.
pub const PROVIDER_NAMES: [&str; 6] =
    ["openai-chat", "openai-responses", "anthropic", "gemini", "ollama", "bedrock"];
