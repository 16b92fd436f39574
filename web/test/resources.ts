// PLACEHOLDER
export {};
