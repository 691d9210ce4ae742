"""What a `format.toml` may say. Each class is one of its tables, and each field a key.

A "condition" is text in the language of `conditions.py`. A "path" is a list of keys.
`rust/core/build/` reads the same files, and makes Rust's tables of the fields that it needs.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

Keys: TypeAlias = Sequence[str]


class Items(NamedTuple):
    """The list that holds a conversation: the items of an array, or the lines of a file."""

    key: str = "messages"
    # Whether the reader finds the list under any key itself, to write the whole object back.
    under_any_key: bool = False
    # A condition on an item. Neighbours that both meet it may be parts of one message.
    joins: str = ""
    # A detection condition that this format's plain lines meet, even if they look like another's.
    plain_lines: str = ""


class Rows(NamedTuple):
    """The format as the rows of a data set."""

    # An object with all the keys of one of these sets is a row, and not a message.
    key_sets: Sequence[Keys] = ()
    # So is an object that has an object under one of these keys.
    object_keys: Keys = ()
    # Keys that each hold a part of one conversation, so that all their columns must be read.
    conversation_keys: Keys = ()
    # An object that opens with one of these keys holds many rows, which `Format.split_rows` gives.
    bundle_keys: Keys = ()
    # Whether data sets also use this format's list key for other formats' messages.
    shares_list_key: bool = False
    # Whether the reader needs the columns next to the messages, as for images.
    reads_other_columns: bool = False
    has_tools_as_text: bool = False
    # The columns beside the messages that trainers read, which a conversion carries over.
    training_columns: Keys = ()
    # Whether a message can have a `weight` for training.
    has_weights: bool = False


class Names(NamedTuple):
    """The limits on an id or a name."""

    longest: int | None = None
    # What it may have besides ASCII letters and digits. `None` allows anything.
    punctuation: str | None = None
    # Whether it must start with a letter or `_`.
    starts_with_letter: bool = False


class CallIds(NamedTuple):
    """What the writer does with the ids of tool calls."""

    is_written: bool = True
    # Whether a call that has no id is given one.
    is_required: bool = True
    # Whether a later turn may use an id again.
    may_recur: bool = True
    limits: Names = Names()


class Turns(NamedTuple):
    """What the format's messages can hold, and in which order."""

    # "alternating": the system prompt stands apart, and the user and the model take turns.
    # "calls_last": results come directly after their calls' message. "items": as they come.
    layout: Literal["alternating", "calls_last", "items"] = "items"
    # `None` if a message cannot name its speaker.
    speaker_names: Names | None = None
    has_thinking: bool = True
    has_raw_blocks: bool = True
    has_display_roles: bool = False
    # Whether a message of any role can hold thinking and calls.
    has_uniform_messages: bool = False
    # Whether a call's arguments are text, which need not be valid JSON.
    has_text_arguments: bool = False
    # Whether the receiver may pair by position, so that results must be in their calls' order.
    pairs_by_position: bool = False
    # Whether other parts may stand between the results of one message.
    keeps_order_of_results: bool = False
    refuses_empty_replies: bool = False
    refuses_blank_text: bool = False
    # Whether two replies that both have thinking stay two turns.
    keeps_thinking_apart: bool = False
    # Whether the model continues a final assistant turn, which must then end in neither
    # whitespace nor thinking.
    continues_final_turn: bool = False
    # Whether a failed result may hold only text.
    has_text_errors: bool = False
    # Whether a user's document may not share a turn with results.
    keeps_documents_apart: bool = False
    # Whether no object in a call or a result may have the key "".
    refuses_empty_keys: bool = False
    # Whether a request that has calls or results must also define tools.
    needs_tool_definitions: bool = False


class Request(NamedTuple):
    """Where a provider's request has each thing. An empty path means that the URL has it."""

    system_key: str = ""
    model: Keys = ("model",)
    max_tokens: Keys = ()
    # The limit that is sent if the caller gives none, for a provider that requires one.
    default_max_tokens: int | None = None
    tools: Keys = ("tools",)
    # The path of the object that has thinking's `budget_tokens`, and a condition that holds if
    # the request forces a call. The provider refuses the two together.
    thinking: Keys = ()
    forces_call: str = ""
    # Conditions that hold if the model is asked to think, and if it may call no tool.
    reasons: str = ""
    forbids_calls: str = ""
    # The provider whose table of models also applies here.
    shares_models_with: str = ""
    # How the ids start that the provider gives its items. Any other `id` is an application's.
    item_ids: Keys = ()
    # Its own keys that change how a model answers, beyond the common ones such as `temperature`.
    settings: Keys = ()
    # Other names that the provider accepts for a key. A request may use only one of them.
    aliases: Mapping[str, str] = {}


class Endpoint(NamedTuple):
    """The paths of a provider's URLs, in which `{model}` stands for the model's name."""

    path: str = ""
    stream_path: str = ""  # If it is the URL that asks for a stream.
    streams_by_default: bool = False


class Parameter(NamedTuple):
    """A row of `parameters`: where a neutral parameter goes.

    `reasoning` has the rows `effort`, `budget` and `no_reasoning`, and for reading also
    `default_reasoning`.
    """

    path: Keys = ()
    other_paths: Sequence[Keys] = ()  # These are only read.
    # Keys of the request that are sent with it, unless the request has them.
    with_keys: Mapping[str, Any] = {}
    # Its range. For `stop`, how many there may be.
    least: float | None = None
    most: float | None = None
    least_while_reasoning: float = float("-inf")
    is_negated: bool = False
    refuses_blank: bool = False
    levels: Keys = ()  # The words for effort, if it lacks some or spells them otherwise.
    # The fixed value of the last two rows of `reasoning`, and the level that it stands for.
    value: Any = None
    means: str = ""
    # Of a schema: the keys next to it, whether it is JSON text, and whether it must be strict.
    members: Keys = ()
    is_text: bool = False
    is_strict: bool = False


class OtherKeys(NamedTuple):
    """The keys of a request that are no neutral parameter. Paths are dotted here.

    Any that is not listed may change what the model does, and so is a loss at another provider.
    """

    bookkeeping: Keys = ()
    defaults: Mapping[str, Any] = {}
    # The keys, and a condition on raw blocks, that refer to what the provider has stored.
    state: Keys = ()
    state_blocks: str = ""
    # What a request must say for the reply to have its thinking and signatures.
    shows_thinking: Mapping[str, Any] = {}
    # How a line starts that a client puts before its system prompt, for this provider alone.
    prompt_header: str = ""


class Models(NamedTuple):
    """A row of `models`: what a family refuses. All the rows that match a model's name apply."""

    names: str  # A regular expression.
    # Rows of `parameters`, or `forced_call`.
    refuses: Keys = ()
    refuses_with_tools: Keys = ()
    refuses_while_reasoning: Keys = ()
    reasons_by_default: bool = False
    has_one_sampler: bool = False  # Whether it refuses `top_p` beside `temperature`.
    levels: Keys = ()
    budgets: Sequence[int] = ()  # The least and the most.
    effort_path: Keys = ()
    with_effort: Mapping[str, Any] = {}
    is_shared: bool = True  # Whether it holds for `shares_models_with` too.


class Replies(NamedTuple):
    """How a server that speaks the format answers."""

    # The stop reasons for each ending. The first is written, unless a message has another of them.
    endings: Mapping[str, Keys] = {}
    # Keys that show that the provider needs a part's extension back.
    signature_keys: Keys = ()
    # Whether servers differ so much that a bridge rewrites even its client's own format.
    has_dialects: bool = False
    # Whether a client sends one reply back as several turns.
    come_back_split: bool = False


class Errors(NamedTuple):
    # The name of the error for each HTTP status, and the statuses that it has in others' place.
    names: Mapping[str, str] = {}
    statuses: Mapping[str, int] = {}
    # The words by which clients know a full context window, and whether a stream must say them.
    overflow: str = ""
    streams_overflow: bool = False


class Schemas(NamedTuple):
    """What a provider asks of the JSON Schema of a tool's arguments, beyond being an object."""

    # The path from a definition to the function, and from there to its schema.
    function: Keys = ()
    path: Keys = ("parameters",)
    refused_at_top: Keys = ()
    # Whether each object must have `properties`, and each array `items`.
    needs_members: bool = False
    argument_names: Names = Names()
    # For a strict tool: the keywords that it may not have, and whether all must be `required`.
    refused_if_strict: Keys = ()
    strict_requires_all: bool = False


class Tools(NamedTuple):
    """How a provider defines tools."""

    # A condition that this provider's tool definitions meet. The first match in the table wins.
    definition: str = ""
    # For a provider that wants all functions in one definition: the key of their list, and a
    # condition that a single function in this provider's form meets.
    group_key: str = ""
    bare_function: str = ""
    names: Names = Names()
    # The keys of a request that lead to objects whose `name` is a tool's.
    name_holders: Keys = ()
    # The path of a list of the names that the model may choose from.
    allowed_names: Keys = ()
    # A function's `type`, if it has one, and whether it must say that it is not strict.
    type: str = ""
    states_strict: bool = False
    # The key of a call that names the namespace of its tool.
    namespace_key: str = ""
    schemas: Schemas = Schemas()


class Cache(NamedTuple):
    """The marks that end a cached prefix of a request."""

    key: str
    # The `type` of a new mark. Without one, marks are kept but never added or translated.
    type: str = ""
    # Whether a mark is a block of its own, after the one that it marks.
    is_block: bool = False


class Server(NamedTuple):
    """What one server asks beyond the rules of its format."""

    # "nine": exactly nine letters or digits. "none": calls and results pair by position.
    call_ids: Literal["any", "nine", "none"] = "any"
    # Where thinking goes: "as_given", "own_parts" (the server's own part type), "none", or a field.
    thinking: str = "as_given"
    # What goes in that field of a turn that makes calls and has no thinking.
    thinking_placeholder: str | None = None
    has_developer_role: bool = True
    has_speaker_names: bool = True
    has_result_names: bool = True
    has_cache_marks: bool = True
    # Whether the user may speak directly after results, or the assistant must speak between.
    lets_user_follow_results: bool = True
    # Whether a final assistant message must say `"prefix": true`.
    marks_prefill: bool = False
    # Whether every message item of the assistant must say `"type": "message"`.
    types_answers: bool = False
    # The path of the limit on output, if it is not the format's.
    max_tokens: Keys = ()
    # The paths of the parameters that it has elsewhere. An empty one has no place.
    paths: Mapping[str, Keys] = {}
    # Keys of a request that it refuses, and that change nothing for the model.
    refused_keys: Keys = ()


class Media(NamedTuple):
    # Whether a part can name a local file, which is then not read.
    has_paths: bool = False
    # The starts of the URLs that only this format's provider can open.
    private_urls: Keys = ()
    # The other formats whose file ids are good here.
    shares_files_with: Keys = ()
    # For each kind of media, pairs of the format's own name and a media type. Of several pairs
    # that fit, the first is used.
    types: Mapping[str, Sequence[tuple[str, str]]] = {}


class BuiltIn(NamedTuple):
    """A raw block that is a call or a result of one of the provider's own tools."""

    is_call: bool
    id_key: str
    # The block is recognised by this condition, or by an object under one of the `within` keys.
    when: str = ""
    within: Keys = ()
    # A name that pairs calls and results with no id. Default: `type` without `_call` or `_output`.
    family: str = ""
    is_run_by_server: bool = False


class Extension(NamedTuple):
    """What the format's reader leaves in `extensions` or raw blocks that other formats need."""

    # Of a result: the key that says `failed`, or `running` if another result will follow.
    status_key: str = ""
    # Of media: the key that is true for a draft, which is thinking, and the key of a transcript.
    draft_key: str = ""
    transcript_key: str = ""
    # Of a document: the path of the text that introduces it.
    context: Keys = ()
    # The key of a raw block that wraps a search result.
    search_result_key: str = ""
    # Whether a result's array is read as parts, though it may be a list that the tool returned.
    reads_listings_as_parts: bool = False


class StopReasons(NamedTuple):
    """The stop reasons of a reply that did not finish. Gateways mix them, so all apply anywhere."""

    calls: Keys = ()  # Those of a reply that did finish, and waits for results.
    cut_off: Keys = ()
    refused: Keys = ()
    failed: Keys = ()
    paused: Keys = ()
    # Paths in the extension that may have such a word too. Under a `cut_off_path` any word counts.
    cut_off_path: Keys = ()
    status_path: Keys = ()
    # The path of the reason why a prompt was refused, whatever the word.
    refused_path: Keys = ()


class Billing(NamedTuple):
    """What a reply's price depends on beyond its counts. Units are those of `genai-prices`.

    Paths are dotted here. `units`, `lists` and the tiers count in any format's `usage`, since
    gateways and frameworks pass providers' usage on.
    """

    # The paths in the extension of objects that hold a provider's usage.
    usage: Keys = ()
    # The unit of the count at each path: in such an object, and in the extension itself.
    units: Mapping[str, str] = {}
    extension_units: Mapping[str, str] = {}
    # For each array of counts: the key that tells its items apart (`by`), the keys that may have
    # the `count`, and the `units` by the value of that first key.
    lists: Mapping[str, Mapping[str, Any]] = {}
    # The keys that name a service tier, each with the tiers' names where those must be translated.
    tiers: Mapping[str, Mapping[str, str]] = {}
    speed_key: str = ""
    # For an array (`key`) of the steps that made a reply, each with a `type` and maybe a `model`:
    # the types that are billed `apart` from the counts at the top, and those of them that run
    # `at_standard_speed`; the types of an `attempt` and of the one `serving` after others declined;
    # and the keys that add up to each of a step's `counts`.
    steps: Mapping[str, Any] = {}
    # The names under which a program logs what it says itself, in a model's place.
    unbilled_models: Keys = ()
    # For a log whose forks repeat their parent's requests under new times: the paths in its
    # metadata of the session's id, and of its parent's.
    session_id: str = ""
    parent_ids: Keys = ()
    # For a provider that runs models on the user's machine: a regular expression for their names.
    local_models: str = ""


class Training(NamedTuple):
    """What fine-tuning asks of a row in this format, beyond what it asks of any."""

    # Whether a system message may stand anywhere but first.
    has_late_system_messages: bool = False
    lets_user_follow_results: bool = True
    # Whether one turn can have both words and calls.
    has_text_beside_calls: bool = True


class Files(NamedTuple):
    """Where a program keeps its logs."""

    # For the docs, in Markdown.
    where: str = ""
    # A file with one of these names is in this format, whatever it looks like.
    names: Keys = ()
    # For the ending of a log's name, that of a second file beside it, for `Log.add_companion`.
    companions: Mapping[str, str] = {}
    # The tables of an SQLite database that `Log.read_database` reads. It can read no other.
    tables: Keys = ()
    # Tables in which other versions of the program keep sessions. Finding one gives a warning.
    unread_tables: Keys = ()


class Source(NamedTuple):
    """Dotted paths in a log's metadata, for `MessageList.source`. The first with text counts."""

    title: Keys = ()
    project: Keys = ()


class Declaration(NamedTuple):
    """All that code outside a format's folder knows of the format."""

    name: str
    folder: str
    # A "transcript" is JSON Lines and an "export" one object. Both are logs.
    kind: Literal["provider", "framework", "transcript", "export"]
    is_written: bool = True
    # What it is, for the docs.
    title: str = ""
    # The rules of `formats/detection.py`, and conditions that those and the reader use by name.
    detect: Keys = ()
    conditions: Mapping[str, str] = {}
    items: Items = Items()
    rows: Rows = Rows()
    call_ids: CallIds = CallIds()
    turns: Turns = Turns()
    request: Request = Request()
    endpoint: Endpoint = Endpoint()
    parameters: Mapping[str, Parameter] = {}
    other_keys: OtherKeys = OtherKeys()
    models: Sequence[Models] = ()
    replies: Replies = Replies()
    errors: Errors = Errors()
    tools: Tools = Tools()
    cache: Cache | None = None
    servers: Mapping[str, Server] = {}
    media: Media = Media()
    built_ins: Sequence[BuiltIn] = ()
    extension: Extension = Extension()
    stop_reasons: StopReasons = StopReasons()
    billing: Billing = Billing()
    # `None` if models are not trained on this format.
    training: Training | None = None
    files: Files = Files()
    source: Source = Source()


class Unread(NamedTuple):
    """A table of `unread.toml`: a format that is recognised only to be refused by name."""

    # It completes "this looks like".
    title: str
    # The document or its first message has one of these keys. They spare other input the condition.
    keys: Keys
    # A detection condition.
    when: str
    advice: str = ""


class Wrapper(NamedTuple):
    """A table of `wrappers.toml`: a row that wraps one call of a model. Paths are dotted here."""

    # The row has all the keys of one of these sets, and meets the condition.
    key_sets: Sequence[Keys]
    when: str
    # Conditions of rows that hold no conversation, by what such a row is.
    without_conversation: Mapping[str, str] = {}
    # For a batch's line, the path of the provider's own request or reply.
    body: str = ""
    # For a tracer's record, the paths of each fact. The first that has a value counts.
    request: Keys = ()
    reply: Keys = ()
    system: Keys = ()
    # Of an object with the request's tools and settings.
    settings: Keys = ()
    model: Keys = ()
    time: Keys = ()
    cost: Keys = ()
    # The same for each of `Usage`'s counts.
    counts: Mapping[str, Keys] = {}
    # Of an object that counts each token under one name, such as `input` or `input_cached_tokens`.
    counts_by_kind: Keys = ()
