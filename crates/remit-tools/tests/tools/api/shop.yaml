openapi: 3.0.3
info: { title: Shop, version: "1" }
servers:
  - url: https://{region}.shop.example/v1
    variables: { region: { default: eu } }
paths:
  /orders:
    get:
      operationId: listOrders
      tags: [orders]
      parameters:
        - { name: country, in: query, schema: { type: string, enum: [NO, SE] } }
        - { name: ids, in: query, explode: false, schema: { type: array, items: { type: string } } }
        - { name: tags, in: query, style: pipeDelimited, schema: { type: array, items: { type: string } } }
        - { name: filter, in: query, style: deepObject, schema: { type: object } }
        - { name: more, in: query, schema: { type: object } }
        - { name: where, in: query, content: { application/json: { schema: { type: object } } } }
        - { name: shop_pass, in: query, schema: { type: string } }
        - { name: Authorization, in: header, schema: { type: string } }
      responses:
        200: { description: Orders, content: { text/csv: {}, application/json: {} } }
    post:
      operationId: orders/create
      tags: [orders]
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Order" }
  /orders/export:
    get: { operationId: exportOrders }
  /orders/{id}:
    parameters:
      - $ref: "#/components/parameters/id"
    get: { operationId: getOrder, tags: [orders] }
    delete: { tags: [orders] }
    patch:
      operationId: patchOrder
      requestBody:
        content:
          application/merge-patch+json:
            schema: { type: object }
  /orders/{id}/refunds:
    post:
      operationId: createRefund
      parameters: [$ref: "#/components/parameters/id"]
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema: { properties: { id: { type: string }, meta: { type: object } } }
            encoding: { meta: { style: deepObject } }
  /maps/{point}/{layers}:
    get:
      operationId: getMap
      parameters:
        - { name: point, in: path, style: matrix, explode: true, schema: { type: object } }
        - { name: layers, in: path, style: label, explode: true, schema: { type: array } }
  /photos:
    post:
      operationId: addPhoto
      requestBody:
        content:
          multipart/form-data:
            schema: { properties: { file: { type: string, format: binary }, title: { type: string } } }
    put:
      operationId: remote
      requestBody: { $ref: "other.yaml#/body" }
components:
  securitySchemes:
    pass: { type: apiKey, in: header, name: Shop-Pass }
  parameters:
    id: { name: id, in: path, required: true, schema: { type: string } }
  schemas:
    Order:
      allOf:
        - required: [id, total]
          properties:
            id: { type: string, readOnly: true }
            total: { type: number, minimum: 0, exclusiveMinimum: true }
        - properties:
            note: { type: string, nullable: true, example: Thanks }
            email: { type: string, format: email }
            item: { $ref: "#/components/schemas/Item" }
    Item:
      type: object
      required: [name]
      properties:
        name: { type: string }
        parts: { type: array, items: { $ref: "#/components/schemas/Item" } }
