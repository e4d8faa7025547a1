export type Severity = "Debug" | "Info" | "Warn" | "Error" | "Fatal"
