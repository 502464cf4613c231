# The admin API's routes, and the keys that open each, are read from this file.
# The files of this folder are merged into one document.
openapi: 3.1.0
info:
  title: tokengate admin API
  version: "1"
  description: |
    Starts, lists and ends sessions, and manages OAuth clients and signing keys.

    Errors are RFC 9457 problem documents. A call that gets a 4xx has changed nothing.
    The names that `issuer` may have are those of the service that served this document,
    which leaves out `POST /v1/registrations` if it has no introspected issuer.
servers:
  - url: /
tags:
  - {name: sessions, description: "Starting, listing, changing and inspecting sessions."}
  - {name: revocations, description: Ending sessions and revoking outside tokens.}
  - {name: logins, description: What a login page calls during an OAuth login.}
  - {name: clients, description: OAuth clients.}
  - {name: keys, description: Signing keys and MAC keys.}
  - {name: operations, description: How the deployment is doing.}

paths:
  /v1/sessions:
    post:
      operationId: issueSession
      tags: [sessions]
      summary: Start a session
      description: Once it returns, every proxy accepts the token.
      security: &eitherKey [{adminKey: []}, {sessionKey: []}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/IssueRequest"}
            example: {subject: alice, scope: read write, roles: [admin], refresh_ttl: 720h}
      responses:
        "201":
          description: The session's tokens, which are shown only once.
          content: {application/json: {schema: {$ref: "#/components/schemas/Issued"}}}
          links:
            Inspect: {operationId: inspectToken, requestBody: {token: "$response.body#/access_token"}}
        "400": &badRequest {$ref: "#/components/responses/BadRequest"}
        "401": &unauthorized {$ref: "#/components/responses/Unauthorized"}
        "403": &blocked
          description: The subject is blocked, and `reason` is `blocked`.
          content: &problem {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
        "409": {description: "The subject is at its limit, and `reason` is `max_sessions`.", content: *problem}
        "413": &tooLarge {$ref: "#/components/responses/TooLarge"}
        "503": &unavailable {$ref: "#/components/responses/Unavailable"}
    get:
      operationId: listSessions
      tags: [sessions]
      summary: List live sessions
      description: |
        A subject's come soonest to lapse first. Listing by client scans Redis: its pages may be
        empty or longer than `limit`, have no order, and may repeat a session.
        A client, or a `client:` subject, needs the admin key.
      security: *eitherKey
      parameters:
        - name: selection
          in: query
          description: Either `subject` or `client_id`, and `cursor`. Each member is a query parameter of its own.
          required: true
          style: form
          explode: true
          schema: {$ref: "#/components/schemas/Selection"}
          example: {subject: alice}
        - name: limit
          in: query
          description: The size of a page.
          allowEmptyValue: true
          schema: {type: integer, minimum: 1, maximum: 1000, default: 100}
      responses:
        "200":
          description: A page.
          content: {application/json: {schema: {$ref: "#/components/schemas/SessionPage"}}}
        "400": *badRequest
        "401": *unauthorized
        "403": &forbidden {$ref: "#/components/responses/Forbidden"}
        "503": *unavailable
    patch:
      operationId: changeSessions
      tags: [sessions]
      summary: Change the roles, scope or plan of a subject's sessions
      description: Once it returns, every proxy uses the new values. A `client:` subject needs the admin key.
      security: *eitherKey
      parameters:
        - &subject {name: subject, in: query, required: true, schema: {$ref: "#/components/schemas/Subject"}, example: alice}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ChangeRequest"}
            example: {roles: [viewer], reason: left the team}
      responses:
        "200":
          description: The sessions are changed.
          content: {application/json: {schema: {$ref: "#/components/schemas/Changed"}}}
        "400": *badRequest
        "401": *unauthorized
        "403": *forbidden
        "413": *tooLarge
        "503": *unavailable

  /v1/inspections:
    post:
      operationId: inspectToken
      tags: [sessions]
      summary: Say how a token stands
      description: It does not count as a use. For an outside token, the call waits for the provider if it must.
      security: *eitherKey
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/InspectRequest"}
            example: {token: tga_damaged}
      responses:
        "200":
          description: The token's state, whether or not it is good.
          content: {application/json: {schema: {$ref: "#/components/schemas/Inspection"}}}
        "400": *badRequest
        "401": *unauthorized
        "413": *tooLarge
        "503": *unavailable

  /v1/registrations:
    post:
      operationId: registerToken
      tags: [sessions]
      summary: Announce a token that an introspected issuer has just given out
      description: The service asks the provider at once, caches the answer, and adds the token to the Bloom filters.
      security: *eitherKey
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/RegisterRequest"}}}
      responses:
        "201":
          description: Registered until it expires.
          content: {application/json: {schema: {$ref: "#/components/schemas/Registration"}}}
        "204": {description: "It was registered already, and its cached answer is now fresh."}
        "400":
          description: A field is wrong, or the token cannot be the issuer's. With a `reason`, the token is inactive or would be refused.
          content: *problem
        "401": *unauthorized
        "413": *tooLarge
        "503": *unavailable

  /v1/revocations:
    post:
      operationId: revoke
      tags: [revocations]
      summary: End sessions, or revoke outside tokens
      description: |
        Once it returns, no proxy admits them. Revoking what is already dead succeeds.
        A whole client, a `client:` subject and `all` need the admin key.
      security: *eitherKey
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/RevokeRequest"}
            examples:
              subject: {summary: Log a user out everywhere, value: {subject: alice, reason: password changed}}
              device: {summary: Log one device out, value: {subject: alice, device: phone}}
              session: {summary: End one session, value: {session_id: 2bd806c97f0e00af1a1fc3328f3a5c0d1e2b4a69}}
      responses:
        "200":
          description: The revocation is stored and, unless `wait` was false, holds on every proxy.
          content: {application/json: {schema: {$ref: "#/components/schemas/Revocation"}}}
        "400":
          description: A field is wrong, the token is damaged or nobody's, or `except_session_id` is another subject's.
          content: *problem
        "401": *unauthorized
        "403": *forbidden
        "413": *tooLarge
        "503": *unavailable
    get:
      operationId: listRevocations
      tags: [revocations]
      summary: List recent revocations
      description: The latest ends of sessions, newest first.
      security: &adminKey [{adminKey: []}]
      responses:
        "200":
          description: The list.
          content: {application/json: {schema: {$ref: "#/components/schemas/RevocationList"}}}
        "401": *unauthorized
        "403": *forbidden
        "503": *unavailable

  /v1/blocks:
    delete:
      operationId: unblockSubject
      tags: [revocations]
      summary: Lift a subject's block
      description: It succeeds also if there is no block.
      security: *adminKey
      parameters: [*subject]
      responses:
        "204": {description: The subject can log in again.}
        "400": *badRequest
        "401": *unauthorized
        "403": *forbidden
        "503": *unavailable

  /v1/logins/{challenge}:
    parameters: &challenge
      - {name: challenge, in: path, required: true, description: The `login_challenge` that the page was given., schema: {type: string, minLength: 1}}
    get:
      operationId: getLogin
      tags: [logins]
      summary: Show what a client asks for
      description: A challenge lasts 15 minutes, and is answered once.
      security: *eitherKey
      responses:
        "200":
          description: The request that awaits an answer.
          content: {application/json: {schema: {$ref: "#/components/schemas/Login"}}}
        "401": *unauthorized
        "404": &noLogin {description: "The challenge is unknown, has expired or has been answered, or its client has changed.", content: *problem}
        "503": *unavailable

  /v1/logins/{challenge}/accept:
    parameters: *challenge
    post:
      operationId: acceptLogin
      tags: [logins]
      summary: Let a user in
      description: The client's terms and audience are the defaults, and the terms must suit the client.
      security: *eitherKey
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/AcceptRequest"}
            example: {subject: alice, roles: [viewer]}
      responses:
        "200":
          description: Where to send the browser, with a code.
          content: &redirect {application/json: {schema: {$ref: "#/components/schemas/Redirect"}}}
        "400": *badRequest
        "401": *unauthorized
        "403": *blocked
        "404": *noLogin
        "413": *tooLarge
        "503": *unavailable

  /v1/logins/{challenge}/reject:
    parameters: *challenge
    post:
      operationId: rejectLogin
      tags: [logins]
      summary: Turn a login down
      description: The client is told the error.
      security: *eitherKey
      requestBody:
        content:
          application/json:
            schema: {anyOf: [{$ref: "#/components/schemas/RejectRequest"}, {type: "null"}]}
            example: {error: access_denied, error_description: The user said no.}
      responses:
        "200": {description: "Where to send the browser, with the error.", content: *redirect}
        "400": *badRequest
        "401": *unauthorized
        "404": *noLogin
        "413": *tooLarge
        "503": *unavailable

  /v1/clients:
    post:
      operationId: createClient
      tags: [clients]
      summary: Register an OAuth client
      description: It holds on every replica once the call has returned.
      security: *adminKey
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ClientSettings"}
            example: {client_id: billing, scope: read write, grant_types: [client_credentials]}
      responses:
        "201":
          description: The client, with its secret unless it is public. The secret is shown only once.
          content: &client {application/json: {schema: {$ref: "#/components/schemas/OAuthClient"}}}
          links:
            Get: {operationId: getClient, parameters: &created {id: "$response.body#/client_id"}}
            Replace: {operationId: replaceClient, parameters: *created}
            RotateSecret: {operationId: rotateClientSecret, parameters: *created}
            Delete: {operationId: deleteClient, parameters: *created}
        "400": *badRequest
        "401": *unauthorized
        "403": *forbidden
        "409": {description: A client has this id already., content: *problem}
        "413": *tooLarge
        "503": *unavailable
    get:
      operationId: listClients
      tags: [clients]
      summary: List the clients
      description: A page may be empty and still have a `next`.
      security: *adminKey
      parameters:
        - {name: cursor, in: query, schema: {$ref: "#/components/schemas/ScanCursor"}}
      responses:
        "200":
          description: A page.
          content: {application/json: {schema: {$ref: "#/components/schemas/ClientPage"}}}
        "400": *badRequest
        "401": *unauthorized
        "403": *forbidden
        "503": *unavailable

  /v1/clients/{id}:
    parameters: &clientID
      - {name: id, in: path, required: true, schema: {$ref: "#/components/schemas/ClientID"}, example: billing}
    get:
      operationId: getClient
      tags: [clients]
      summary: Show a client
      description: The answer can be edited and put back.
      security: *adminKey
      responses:
        "200": {description: "The client, with no secret.", content: *client}
        "401": *unauthorized
        "403": *forbidden
        "404": &noClient {description: No client has this id., content: *problem}
        "503": *unavailable
    put:
      operationId: replaceClient
      tags: [clients]
      summary: Replace a client's settings
      description: It keeps its secrets, and its sessions go on as they are.
      security: *adminKey
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ClientReplacement"}
            example: {scope: read, grant_types: [client_credentials]}
      responses:
        "200": {description: The client as it now is., content: *client}
        "400": *badRequest
        "401": *unauthorized
        "403": *forbidden
        "404": *noClient
        "409": {description: "`public` cannot change.", content: *problem}
        "413": *tooLarge
        "503": *unavailable
    delete:
      operationId: deleteClient
      tags: [clients]
      summary: Remove a client
      description: It returns once no proxy admits any of the client's tokens.
      security: *adminKey
      responses:
        "204": {description: The client is gone.}
        "401": *unauthorized
        "403": *forbidden
        "404": *noClient
        "503": *unavailable

  /v1/clients/{id}/secret:
    parameters: *clientID
    post:
      operationId: rotateClientSecret
      tags: [clients]
      summary: Give a client a new secret
      description: Earlier secrets, up to eight, work on for at most `overlap`.
      security: *adminKey
      requestBody:
        content:
          application/json:
            schema: {anyOf: [{$ref: "#/components/schemas/SecretRequest"}, {type: "null"}]}
            example: {overlap: 1h}
      responses:
        "200": {description: "The client, with its new secret, which is shown only once.", content: *client}
        "400": *badRequest
        "401": *unauthorized
        "403": *forbidden
        "404": *noClient
        "409": {description: "The client is public, or eight earlier secrets still work.", content: *problem}
        "413": *tooLarge
        "503": *unavailable

  /v1/keys:
    get:
      operationId: listKeys
      tags: [keys]
      summary: List the keys
      description: No key's secret part is ever shown.
      security: *adminKey
      responses:
        "200":
          description: The signing keys and the MAC keys.
          content: {application/json: {schema: {$ref: "#/components/schemas/KeyList"}}}
        "401": *unauthorized
        "403": *forbidden
        "503": *unavailable
    post:
      operationId: addKey
      tags: [keys]
      summary: Add a signing key
      description: It takes two seconds, after which the key is in every replica's JWKS.
      security: *adminKey
      requestBody:
        content:
          application/json:
            schema: {anyOf: [{$ref: "#/components/schemas/KeyRequest"}, {type: "null"}]}
            example: {algorithm: ES256, activate_in: 15m}
      responses:
        "201":
          description: The new key.
          content: {application/json: {schema: {$ref: "#/components/schemas/Key"}}}
          links:
            Delete: {operationId: deleteKey, parameters: {id: "$response.body#/kid"}}
        "400": *badRequest
        "401": *unauthorized
        "403": *forbidden
        "409": {description: There are too many keys., content: *problem}
        "413": *tooLarge
        "503": *unavailable

  /v1/keys/{id}:
    parameters:
      - {name: id, in: path, required: true, description: The key's `kid`., schema: {type: string, minLength: 1}}
    delete:
      operationId: deleteKey
      tags: [keys]
      summary: Remove a key that is not active
      description: For a MAC key it takes five seconds, after which no proxy admits a token made under it.
      security: *adminKey
      responses:
        "204": {description: The key is gone.}
        "401": *unauthorized
        "403": *forbidden
        "404": {description: No key has this id., content: *problem}
        "409": {description: "The key is active, or a replica still lists its secret.", content: *problem}
        "503": *unavailable

  /v1/activity:
    get:
      operationId: getActivity
      tags: [operations]
      summary: Show what this replica has heard from the proxies
      description: Totals only rise, so rates come from two answers of one replica.
      security: *adminKey
      responses:
        "200":
          description: Traffic, workers and Redis's memory.
          content: {application/json: {schema: {$ref: "#/components/schemas/Activity"}}}
        "401": *unauthorized
        "403": *forbidden
        "503": *unavailable

  /v1/sweeps:
    post:
      operationId: runSweep
      tags: [operations]
      summary: Sample Redis's keys now
      description: It changes no session, and lasts up to 20 seconds.
      security: *adminKey
      responses:
        "200":
          description: What the sweep found.
          content: &sweep {application/json: {schema: {$ref: "#/components/schemas/Sweep"}}}
        "401": *unauthorized
        "403": *forbidden
        "409": {description: Another sweep is under way., content: *problem}
        "503": *unavailable

  /v1/sweeps/latest:
    get:
      operationId: getLatestSweep
      tags: [operations]
      summary: Show the latest sweep
      description: It may be the daily one, and any replica's.
      security: *adminKey
      responses:
        "200": {description: What the sweep found., content: *sweep}
        "401": *unauthorized
        "403": *forbidden
        "404": {description: There has been no sweep., content: *problem}
        "503": *unavailable

  /v1/checkups:
    post:
      operationId: runCheckup
      tags: [operations]
      summary: Check the settings, Redis and each issuer
      description: It is what `tokengate doctor` calls.
      security: *adminKey
      requestBody:
        content:
          application/json:
            schema: {anyOf: [{$ref: "#/components/schemas/CheckupRequest"}, {type: "null"}]}
            example: {}
      responses:
        "200":
          description: The checks, whether or not they found anything.
          content: {application/json: {schema: {$ref: "#/components/schemas/Checkup"}}}
        "400": *badRequest
        "401": *unauthorized
        "403": *forbidden
        "413": *tooLarge
        "503": *unavailable

components:
  securitySchemes:
    adminKey: {type: http, scheme: bearer, description: "`TOKENGATE_ADMIN_KEY`, which opens every call."}
    sessionKey: {type: http, scheme: bearer, description: "`TOKENGATE_SESSION_KEY`, which opens the calls that concern one user."}
  responses:
    BadRequest: {description: "A field is missing, unknown, repeated or malformed.", content: *problem}
    Unauthorized:
      description: The key is missing or wrong.
      headers:
        WWW-Authenticate: {required: true, schema: {type: string, const: Bearer}}
      content: *problem
    Forbidden: {description: This needs the admin key., content: *problem}
    TooLarge: {description: "The body is over 64 KiB, or a session's claims would be over 2 KB.", content: *problem}
    Unavailable:
      description: |
        Redis is down or full, the replica is overloaded, or an identity provider cannot be asked.
        The call may or may not have taken effect, so repeat a revoke or a change until it succeeds.
      headers:
        Retry-After: {required: true, description: In seconds., schema: {type: integer}}
      content: *problem
