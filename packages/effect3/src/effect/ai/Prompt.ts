export {
  type FilePart,
  fromMessages,
  makeMessage,
  makePart,
  type Message,
  type Prompt,
  type TextPart,
  type ToolCallPart,
  type ToolResultPart
} from "@effect/ai/Prompt"
